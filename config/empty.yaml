# The base on which the options of groups are read.
{}
