"""`hou.qt`, which only a Houdini with an interface has."""

from hou._base import strict

# Ours, in greys like those of Houdini's dark scheme.
_SHEET = """
QWidget { background: #3a3a3a; color: #cbcbcb; font-size: 12px; }
QWidget:disabled { color: #7a7a7a; }
QLineEdit, QPlainTextEdit, QListWidget { background: #1f1f1f; border: 1px solid #171717; padding: 2px; }
QListWidget::item:selected, QMenu::item:selected { background: #7a5a24; color: white; }
QPushButton, QComboBox { background: #505050; border: 1px solid #232323; padding: 3px 10px; }
QTabBar::tab { background: #2e2e2e; border: 1px solid #232323; padding: 4px; }
QTabBar::tab:selected { background: #555555; }
QProgressBar { background: #1f1f1f; border: none; }
QProgressBar::chunk { background: #b98620; }
"""


@strict
class Qt:
    def styleSheet(self, file_path=None):
        return _SHEET
