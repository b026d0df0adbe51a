name: informed
