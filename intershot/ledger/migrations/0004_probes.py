import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('ledger', '0003_circuits'),
    ]

    operations = [
        migrations.CreateModel(
            name='Probe',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('site', models.TextField(db_index=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('rtt_ms', models.FloatField(help_text='The least of ten.')),
                ('median_rtt_ms', models.FloatField()),
                ('points', models.JSONField(help_text='Each has dscp, direction, rate_mbps and goodput_mbps.')),
            ],
        ),
    ]
