"""stampmill's Cython kernels. They know nothing of templates: `stampmill.engine.native` assembles them."""
