- id: vorq-lab-check
  name: vorq-lab check
  description: Fails on a mistake in a vorqd.yaml, or if a bad day misses the risk target.
  entry: vorq-lab check --strict
  language: python
  # The project file names the config. A change to either, or to a backend file, runs the check.
  files: \.(ya?ml|csv|jsonl?)$
  pass_filenames: false
