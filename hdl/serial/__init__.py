"""Any core behind a UART, in checked frames."""
