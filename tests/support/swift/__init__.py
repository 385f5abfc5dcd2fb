from tests.support.toolchains import needs

needs_swift = needs("swiftc")
