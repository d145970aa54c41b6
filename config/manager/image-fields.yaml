# An `images` entry in any overlay also rewrites the IMAGE variable, and so the --image flag.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
