"""Keeps the settings of whoever runs the tests out of the jobs that the tests start."""
import os

for name in list(os.environ):
    if name.startswith("OMPI_MCA_") or name in ("MPIEXEC_TIMEOUT", "OPAL_SYSCONFDIR"):
        del os.environ[name]
os.environ["OMPI_MCA_mca_base_param_files"] = "none"
