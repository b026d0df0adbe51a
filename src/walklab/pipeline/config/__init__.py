"""From YAML files and overrides to a validated experiment. Nothing here imports numeric code."""
