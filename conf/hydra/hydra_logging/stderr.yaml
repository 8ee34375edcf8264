# Keeps standard output for the table.
version: 1
disable_existing_loggers: false
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stderr
root: {}
loggers:
  hydra:
    level: INFO
    handlers: [console]
