"""The op set, and what each op means for one value. The folder and the Python engine both run these."""
