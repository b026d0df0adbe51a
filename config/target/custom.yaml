name: custom
path: null        # a Python file that defines log_f(x)
vectorised: null  # true if log_f takes a row for each state
