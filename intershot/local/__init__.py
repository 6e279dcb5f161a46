"""Real services started on loopback: PostgreSQL, Airflow, sshd and Slurm."""
