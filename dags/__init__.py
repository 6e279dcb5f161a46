"""Airflow DAGs, one for each analysis in the facility file."""
