- id: stampmill-check
  name: stampmill check
  description: Find wrong date patterns, colliding runs and undefined names in ETL jobs and scripts.
  entry: stampmill check --changed
  language: python
  require_serial: true
  files: (?i)(^|/)(?!pom\.xml$|log4j)[^/]*\.(py|prm|mac|tpt|job|script|properties|xml|toml|sql|hql|sh|txt|tmpl|tpl|j2|jinja2?|csv|tsv|jsonl?|xlsx|parquet)$
