from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('ledger', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='attempt',
            name='circuit',
            field=models.TextField(default='', help_text='Empty if none is configured; else up, or for best effort late, refused or failed.'),
        ),
        migrations.AddField(
            model_name='attempt',
            name='stage_at',
            field=models.DateTimeField(help_text='When it entered that stage.', null=True),
        ),
        migrations.CreateModel(
            name='ImportedRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('shot', models.BigIntegerField()),
                ('analysis', models.TextField()),
                ('run', models.IntegerField()),
                ('kind', models.TextField()),
                ('simulated', models.BooleanField()),
                ('state', models.TextField()),
                ('stopped_in', models.TextField()),
                ('settings_version', models.IntegerField(null=True)),
                ('campaign', models.TextField()),
                ('site', models.TextField()),
                ('circuit', models.TextField()),
                ('moved', models.BooleanField()),
                ('pulse_at', models.DateTimeField(null=True)),
                ('ready_at', models.DateTimeField(null=True)),
                ('pulses_behind', models.IntegerField(null=True)),
                ('shares', models.JSONField(help_text='Seconds on the critical path, by stage.')),
                ('stages', models.TextField(help_text='As JSON, its rows: one for each attempt and stage.')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('shot', 'analysis', 'run', 'kind', 'simulated'), name='one_imported_run')],
            },
        ),
    ]
