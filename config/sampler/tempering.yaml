name: tempering
powers: null  # such as [1, 0.5, 0.2]; null spaces them by a short trial
