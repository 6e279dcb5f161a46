import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Audit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('who', models.TextField()),
                ('action', models.TextField()),
                ('subject', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Health',
            fields=[
                ('part', models.TextField(primary_key=True, serialize=False)),
                ('cause', models.TextField(default='')),
                ('remedy', models.TextField(default='')),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Lease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField(unique=True)),
                ('site', models.TextField()),
                ('state', models.TextField(choices=[('queued', 'Queued'), ('running', 'Running'), ('retiring', 'Near its wall time, so a successor is on its way'), ('ended', 'Ended')], db_index=True, default='queued')),
                ('job_id', models.TextField(default='')),
                ('nodes', models.IntegerField(default=0)),
                ('held_s', models.FloatField(default=0)),
                ('used_s', models.FloatField(default=0, help_text='Of the time held, that in which some piece computed.')),
                ('requested_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('wanted_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(help_text='When its wall time ends.', null=True)),
                ('ended_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Pause',
            fields=[
                ('analysis', models.TextField(primary_key=True, serialize=False)),
                ('by', models.TextField()),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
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
        migrations.CreateModel(
            name='Reservation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('circuit', models.TextField()),
                ('uuid', models.UUIDField(default=uuid.uuid4, help_text='Tells it from a later booking with the same id.')),
                ('connection_id', models.TextField(default='', help_text="OSCARS's id, recorded before it is used.")),
                ('state', models.TextField(choices=[('requested', 'Requested'), ('booked', 'OSCARS has it, but it carries no traffic'), ('up', 'Up'), ('refused', 'Refused'), ('failed', 'Failed'), ('released', 'Released')], default='requested')),
                ('reason', models.TextField(default='', help_text='What keeps it from being up, other than time.')),
                ('requested_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('wanted_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('up_at', models.DateTimeField(null=True)),
                ('expires_at', models.DateTimeField(help_text='When OSCARS ends it, unless it is extended.', null=True)),
                ('ended_at', models.DateTimeField(help_text='When OSCARS was known to hold nothing of it.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Shot',
            fields=[
                ('number', models.BigIntegerField(primary_key=True, serialize=False)),
                ('arming', models.IntegerField(default=0, help_text='How often it was armed; 0 if it was never announced.')),
                ('armed_at', models.DateTimeField(db_index=True, null=True)),
                ('pulse_at', models.DateTimeField(db_index=True, null=True)),
                ('aborted_at', models.DateTimeField(null=True)),
                ('historic', models.BooleanField(default=False, help_text='Fired before Intershot first listened.')),
                ('pinned', models.BooleanField(default=False)),
                ('simulated', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('source', models.TextField()),
                ('payload', models.BinaryField()),
                ('shots', models.JSONField(default=list, help_text='The shot numbers that the payload could mean.')),
                ('received_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('state', models.TextField(choices=[('pending', 'Pending'), ('accepted', 'Accepted'), ('repeat', 'Repeat'), ('prompt', 'Named no shot, so it only prompted a poll'), ('expired', 'MDSplus never bore it out')], default='pending')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('state', 'pending')), fields=['id'], name='pending_events')],
            },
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
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('site', models.TextField()),
                ('state', models.TextField(choices=[('active', 'Active'), ('published', 'Published'), ('failed', 'Failed for a cause that no other site would cure'), ('lost', 'Its site or its job let it down'), ('cancelled', 'Cancelled')], default='active')),
                ('reason', models.TextField(default='')),
                ('step', models.IntegerField(choices=[(0, 'Admitted'), (1, 'Launched'), (2, 'Collected')], default=0)),
                ('stage', models.TextField(default='wait', help_text='The stage that it is in, or ended in.')),
                ('stage_at', models.DateTimeField(help_text='When it entered that stage.', null=True)),
                ('tokens', models.JSONField(default=dict, help_text='By task, the token of the one copy that may act.')),
                ('dag_runs', models.IntegerField(default=1, help_text='More than one if Airflow lost it or it was retried.')),
                ('triggered_at', models.DateTimeField(null=True)),
                ('job_id', models.TextField(default='')),
                ('circuit', models.TextField(default='', help_text='Empty if none is configured; else up, or for best effort late, refused or failed.')),
                ('pieces', models.IntegerField(default=0)),
                ('pieces_done', models.IntegerField(default=0)),
                ('input_hashes', models.JSONField(default=dict, help_text='By piece, the SHA-256 of what was shipped.')),
                ('cleaned', models.BooleanField(default=False, help_text='Nothing of it is left on the site.')),
                ('admitted_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('launched_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('pilot', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='ledger.lease')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('analysis', models.TextField()),
                ('number', models.IntegerField()),
                ('arming', models.IntegerField()),
                ('uuid', models.UUIDField(default=uuid.uuid4, help_text="Tells its pulses and jobs from any other ledger's.")),
                ('origin', models.TextField(choices=[('shot', 'The shot was announced'), ('late_input', 'An input came after the run before it'), ('request', 'Someone asked for it')])),
                ('live', models.BooleanField(help_text='Live runs go before backfills.')),
                ('shadow', models.BooleanField(default=False)),
                ('state', models.TextField(choices=[('pending', 'Pending'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('degraded', 'Degraded'), ('skipped', 'Skipped'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='pending')),
                ('reason', models.TextField(default='', help_text='Why it waits, or why it did not plainly succeed.')),
                ('upstream', models.JSONField(default=dict, help_text='The id of the run that it read, by analysis.')),
                ('went_without', models.JSONField(default=list, help_text='Phases and analyses that had not come.')),
                ('first_attempt', models.IntegerField(default=1, help_text='Attempts before this one predate a retry.')),
                ('tree', models.TextField()),
                ('pulse', models.BigIntegerField(null=True)),
                ('engine', models.TextField(default='')),
                ('engine_version', models.TextField(default='')),
                ('quality', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('retried_at', models.DateTimeField(null=True)),
                ('ready_at', models.DateTimeField(help_text='When its last needed input was announced.', null=True)),
                ('ended_at', models.DateTimeField(db_index=True, null=True)),
                ('shares', models.JSONField(default=dict, help_text='Seconds on the critical path, by stage.')),
                ('publisher', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.attempt')),
            ],
        ),
        migrations.AddField(
            model_name='attempt',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='ledger.run'),
        ),
        migrations.CreateModel(
            name='RunNumbers',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.TextField()),
                ('start', models.IntegerField()),
                ('stop', models.IntegerField()),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='ledger.run')),
            ],
        ),
        migrations.CreateModel(
            name='SettingsVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('analysis', models.TextField()),
                ('number', models.IntegerField()),
                ('values', models.JSONField()),
                ('sites', models.JSONField(help_text='In order of preference.')),
                ('enabled', models.BooleanField()),
                ('standing', models.BooleanField(default=True, help_text='For later shots, not only for requested runs.')),
                ('author', models.TextField()),
                ('note', models.TextField(default='')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('analysis', 'number'), name='one_settings_version')],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='settings',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='ledger.settingsversion'),
        ),
        migrations.AddField(
            model_name='run',
            name='shot',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='ledger.shot'),
        ),
        migrations.CreateModel(
            name='Announcement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('arming', models.IntegerField()),
                ('phase', models.TextField()),
                ('at', models.DateTimeField()),
                ('source', models.TextField()),
                ('shot', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='announcements', to='ledger.shot')),
            ],
        ),
        migrations.CreateModel(
            name='Span',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('stage', models.TextField()),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='spans', to='ledger.attempt')),
            ],
        ),
        migrations.CreateModel(
            name='ResultPulse',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tree', models.TextField()),
                ('pulse', models.BigIntegerField()),
                ('run', models.OneToOneField(help_text="Null: someone else's data is there.", null=True, on_delete=django.db.models.deletion.PROTECT, to='ledger.run')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('tree', 'pulse'), name='one_owner')],
            },
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('state', 'active')), fields=['id'], name='active_attempts'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('cleaned', False)), fields=['site'], name='attempts_to_clean'),
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.UniqueConstraint(fields=('run', 'number'), name='one_attempt'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('state__in', ['pending', 'running'])), fields=['id'], name='open_runs'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['analysis', 'id'], name='runs_by_analysis'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['state', 'id'], name='runs_by_state'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['settings', 'id'], name='runs_by_settings'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('shot', 'analysis', 'number'), name='one_run'),
        ),
        migrations.AddConstraint(
            model_name='announcement',
            constraint=models.UniqueConstraint(fields=('shot', 'arming', 'phase'), name='one_announcement'),
        ),
    ]
