# Stands in for the generator, for a dry-run with no forge.
- number: "42"
  name: vote-pr-42
  title: "Add a third option: birds"
  head_sha: 1234e567c0ffee0123456789abcdef0123456789
  head_short_sha: "1234e567"
  image: registry.example.com/vote:1234e567c0ffee0123456789abcdef0123456789
  port: "30001"
  asleep: "false"
