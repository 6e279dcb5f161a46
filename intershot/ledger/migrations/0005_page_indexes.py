from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ledger", "0004_probes")]

    operations = [
        migrations.AddIndex("run", models.Index(fields=["analysis", "id"], name="runs_by_analysis")),
        migrations.AddIndex("run", models.Index(fields=["state", "id"], name="runs_by_state")),
        migrations.AddIndex("run", models.Index(fields=["settings", "id"], name="runs_by_settings")),
    ]
