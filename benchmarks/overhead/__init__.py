"""The time that is spent around the physics code: ours, an expert's script's and a stock Airflow DAG's."""
