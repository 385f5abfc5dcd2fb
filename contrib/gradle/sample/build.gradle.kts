plugins {
    base
}

apply(from = "../prompt-better.gradle.kts")

extensions["promptBetter"].withGroovyBuilder {
    setProperty("kotlinPackage", "com.example.prompts")
    setProperty("swiftOutputDir", "ios/Generated")
}
