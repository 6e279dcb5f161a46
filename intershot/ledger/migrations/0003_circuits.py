import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('ledger', '0002_timing'),
    ]

    operations = [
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
    ]
