name: heat_bath
