- id: stampmill-check
  name: stampmill check
  description: Find wrong date patterns, colliding runs and undefined names in ETL jobs and scripts.
  entry: stampmill check
  language: python
  files: (?i)(\.(prm|mac|tpt|job)|(^|/)job\.properties)$
