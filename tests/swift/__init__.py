from tests.toolchains import needs

needs_swift = needs("swiftc")
