rollout: true
