name: variable_selection
path: null       # a table with named columns; null generates one with k predictors
response: null   # the column to explain; null is the last
logs: null       # the columns to take logs of, as [a,b], or positive for all that are
drop: null       # columns that are not predictors
inclusion: null  # each predictor's prior probability; null makes all model sizes equally likely
