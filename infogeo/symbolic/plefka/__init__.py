"""The Plefka expansion: its diagrams, their vertex factors, and the forms of their sum."""
