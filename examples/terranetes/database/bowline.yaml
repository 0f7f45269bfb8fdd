vars:
  commit: 6f1c0d5e8a7b4c3d2e1f0a9b8c7d6e5f4a3b2c1d
