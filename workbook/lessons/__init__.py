"""The chapters of the workbook."""
