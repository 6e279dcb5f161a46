"""The ledger, our PostgreSQL database. It is the truth; Airflow's own can be wiped."""
