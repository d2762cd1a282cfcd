import sys
from pathlib import Path

# The project's pytest settings do not put a test's own folder on the path.
sys.path.insert(0, str(Path(__file__).parent))
