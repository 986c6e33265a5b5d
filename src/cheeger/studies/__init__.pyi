from .catalogue import STUDIES as STUDIES
from .catalogue import run as run
from .report import Finding as Finding
from .report import Report as Report
from .theory import cheeger_rule as cheeger_rule
from .theory import fluctuation as fluctuation
from .theory import perimeter_rule as perimeter_rule
from .theory import regime as regime
