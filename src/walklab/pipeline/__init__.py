"""From settings to a study: validate, plan, compute what is missing, gather."""
