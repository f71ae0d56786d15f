# Each pod owns the stations in the file of its own name. For a further node, add a file here and raise `replicas`.
resources: [ferrosight.yaml]
images:
  - name: ferrosight
    newName: registry.example/ferrosight
    newTag: latest
configMapGenerator:
  - name: ferrosight
    files: [ferrosight-0.toml, ferrosight-1.toml]
