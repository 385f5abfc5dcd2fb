// Gradle tasks for prompt-better, which docs/android.md describes. Use it with
// apply(from = "prompt-better.gradle.kts"). It needs no plugin and no repository.

import java.io.File
import javax.inject.Inject
import org.gradle.work.DisableCachingByDefault

abstract class PromptBetterExtension {
    abstract val pythonCommand: Property<String>
    abstract val commandPrefix: ListProperty<String>
    abstract val promptsDir: Property<String>
    abstract val datasetDir: Property<String>
    abstract val promptName: Property<String>

    abstract val autoMode: Property<String>
    abstract val numThreads: Property<String>
    abstract val trainRatio: Property<String>
    abstract val apply: Property<Boolean>
    abstract val shipCases: Property<Boolean>

    abstract val studentBaseUrl: Property<String>
    abstract val studentModel: Property<String>
    abstract val studentApiKey: Property<String>
    abstract val teacherBaseUrl: Property<String>
    abstract val teacherModel: Property<String>
    abstract val teacherApiKey: Property<String>

    abstract val swiftOutputDir: Property<String>
    abstract val language: Property<String>
    abstract val templateFile: Property<String>

    abstract val kotlinOutputDir: Property<String>
    abstract val kotlinPackage: Property<String>
    abstract val multiplatform: Property<Boolean>
    abstract val mlKit: Property<Boolean>
}

@DisableCachingByDefault(because = "It writes into folders that may hold the user's own files")
abstract class PromptBetterTask : DefaultTask() {
    /** The program and its arguments, up to the subcommand. */
    @get:Input abstract val launcher: ListProperty<String>

    /** Not an input, since Gradle would then keep a hash of each key. */
    @get:Internal abstract val environment: MapProperty<String, String>

    @get:Inject protected abstract val processes: ExecOperations

    @get:Inject protected abstract val layout: ProjectLayout

    protected fun call(arguments: List<String>) {
        val (command, variables) = launcher.get() to environment.get()
        val result =
            try {
                processes.exec {
                    commandLine(command + arguments)
                    environment(variables)
                    workingDir(layout.projectDirectory)
                    isIgnoreExitValue = true
                }
            } catch (error: GradleException) {
                throw GradleException(
                    "${command[0]} cannot be started. Set pythonCommand or -PpromptBetterPython " +
                        "to a Python that has prompt-better installed.",
                    error,
                )
            }
        if (result.exitValue != 0) {
            throw GradleException("prompt-better ${arguments[0]} failed. Its reason is printed above.")
        }
    }
}

@UntrackedTask(because = "It prints, or asks a model, each time that it is asked for")
abstract class PromptBetterRun : PromptBetterTask() {
    @get:Input abstract val arguments: ListProperty<String>

    @TaskAction fun run() = call(arguments.get())
}

@DisableCachingByDefault(because = "See PromptBetterTask")
abstract class PromptBetterSourceTask : PromptBetterTask() {
    /** Prompts, what they include, settings and templates. */
    @get:InputFiles
    @get:PathSensitive(PathSensitivity.RELATIVE)
    abstract val sources: ConfigurableFileCollection

    /** What else shapes the code: the generator's version, and variables that set the sampling. */
    @get:Input abstract val circumstances: ListProperty<String>
}

@DisableCachingByDefault(because = "See PromptBetterTask")
abstract class PromptBetterGenerate : PromptBetterSourceTask() {
    @get:Input abstract val arguments: ListProperty<String>

    @get:OutputDirectory abstract val outputDir: DirectoryProperty

    @TaskAction fun generate() = call(arguments.get() + listOf("--target", outputDir.get().asFile.path))
}

@DisableCachingByDefault(because = "See PromptBetterTask")
abstract class PromptBetterCheck : PromptBetterSourceTask() {
    @get:Input abstract val validation: ListProperty<String>

    /** Each folder of generated code that may be committed, with the arguments that fill it. */
    @get:Input abstract val generations: MapProperty<String, List<String>>

    @get:OutputFile abstract val passed: RegularFileProperty

    @TaskAction
    fun check() {
        call(validation.get())
        for ((folder, arguments) in generations.get().filterKeys { File(it).exists() }) {
            call(arguments + listOf("--target", folder, "--check"))
        }
        passed.get().asFile.writeText("")
    }
}

abstract class PromptBetterVersion : ValueSource<String, PromptBetterVersion.Parameters> {
    interface Parameters : ValueSourceParameters {
        val launcher: ListProperty<String>
        val folder: DirectoryProperty
    }

    @get:Inject protected abstract val processes: ExecOperations

    /** Empty if it cannot be found. The task then runs, and reports why. */
    override fun obtain(): String {
        val output = java.io.ByteArrayOutputStream()
        runCatching {
            processes.exec {
                commandLine(parameters.launcher.get() + "--version")
                workingDir(parameters.folder.get())
                standardOutput = output
                errorOutput = java.io.OutputStream.nullOutputStream()
            }
        }
        return output.toString()
    }
}

val settings = extensions.create<PromptBetterExtension>("promptBetter")

/** A `-P` property beats the extension. */
fun setting(name: String, property: Property<String>, default: String): Provider<String> =
    providers.gradleProperty("promptBetter$name").orElse(property.convention(default))

fun switch(name: String, property: Property<Boolean>): Provider<Boolean> = choice(name, property).orElse(false)

/** Has no value unless the build makes the choice. */
fun choice(name: String, property: Property<Boolean>): Provider<Boolean> =
    providers.gradleProperty("promptBetter$name").map {
        it.ifEmpty { "true" }.lowercase().toBooleanStrictOrNull()
            ?: throw GradleException("promptBetter$name should be true or false, not \"$it\".")
    }.orElse(property)

/** An absolute path, or nothing for an empty one. */
fun located(path: Provider<String>): Provider<String> {
    val root = projectDir
    return path.map { if (it.isEmpty()) it else root.resolve(it).normalize().path }
}

/** Arguments with flags, of which those that are empty or false are left out. */
fun arguments(subcommand: String, vararg flags: Pair<String, Provider<*>>): Provider<List<String>> =
    objects.listProperty<String>().apply {
        add(subcommand)
        for ((flag, value) in flags) {
            addAll(value.map {
                when (it) {
                    true -> listOf(flag)
                    false, "" -> listOf()
                    else -> listOf(flag, "$it")
                }
            })
        }
    }

val python = setting("Python", settings.pythonCommand, "python3")
val prompts = located(setting("PromptsDir", settings.promptsDir, "prompts"))
val promptName = setting("Prompt", settings.promptName, "ALL")
val swiftDir = located(setting("SwiftOutputDir", settings.swiftOutputDir, "src/main/swift/Generated"))
val template = located(setting("TemplateFile", settings.templateFile, ""))
val language = setting("Language", settings.language, "swift")
val kotlinDir = located(setting("KotlinOutputDir", settings.kotlinOutputDir, ""))

// Without a `data` folder, the cases beside each prompt are meant.
val dataset = located(setting("Dataset", settings.datasetDir, "data"))
    .zip(located(provider { "data" })) { path, usual -> if (path == usual && !File(path).exists()) "" else path }

// A bare name is sought on the PATH.
val program = python.zip(located(python)) { name, path -> if (File(name).parent == null) name else path }
val launch = settings.commandPrefix.zip(program) { prefix, it -> prefix + listOf(it, "-m", "prompt_better.cli") }

val shipCases = choice("ShipCases", settings.shipCases)
val consent = arrayOf<Pair<String, Provider<*>>>(
    "--ship-cases" to shipCases.orElse(false),
    "--no-ship-cases" to shipCases.map { !it }.orElse(false),
    "--dataset" to dataset,
)

val measuring = arrayOf<Pair<String, Provider<*>>>(
    "--prompts-dir" to prompts,
    *consent,
    "--prompt" to promptName,
    "--auto" to setting("AutoMode", settings.autoMode, "light"),
    "--num-threads" to setting("NumThreads", settings.numThreads, "1"),
    "--train-ratio" to setting("TrainRatio", settings.trainRatio, ""),
    "--apply" to switch("Apply", settings.apply),
)
val endpoints = mapOf(
    "PROMPT_BETTER_STUDENT_BASE_URL" to setting("StudentBaseUrl", settings.studentBaseUrl, ""),
    "PROMPT_BETTER_STUDENT_MODEL" to setting("StudentModel", settings.studentModel, ""),
    "PROMPT_BETTER_STUDENT_API_KEY" to setting("StudentApiKey", settings.studentApiKey, ""),
    "PROMPT_BETTER_TEACHER_BASE_URL" to setting("TeacherBaseUrl", settings.teacherBaseUrl, ""),
    "PROMPT_BETTER_TEACHER_MODEL" to setting("TeacherModel", settings.teacherModel, ""),
    "PROMPT_BETTER_TEACHER_API_KEY" to setting("TeacherApiKey", settings.teacherApiKey, ""),
)
val swiftArguments = arguments(
    "generate",
    "--source" to prompts,
    *consent,
    "--template" to template,
    "--language" to language.zip(template) { name, file -> if (file.isEmpty()) name else "" },
)
val kotlinArguments = arguments(
    "generate",
    "--source" to prompts,
    *consent,
    "--language" to provider { "kotlin" },
    "--package" to setting("KotlinPackage", settings.kotlinPackage, "prompts"),
    "--multiplatform" to switch("Multiplatform", settings.multiplatform),
    "--ml-kit" to switch("MlKit", settings.mlKit),
)

/** The prompts and their cases, since a mark on a case can stop `generate`. */
fun promptFiles() = files(fileTree(prompts) { exclude("**/results/") }, dataset.map { listOf(it) - "" })

tasks.withType<PromptBetterTask>().configureEach {
    group = "prompt-better"
    launcher.convention(launch)
}

tasks.withType<PromptBetterSourceTask>().configureEach {
    // A prompt's settings are in the nearest folder above it that has any.
    sources.from(prompts.map { path ->
        generateSequence(File(path)) { it.parentFile }.map { it.resolve("prompt-better.json") }.toList()
    })
    // A template's includes are beside it or below. The whole project would be too much to watch.
    val root = projectDir
    sources.from(template.map { path ->
        val folder = File(path).parentFile
        if (folder == root) root.listFiles(File::isFile).orEmpty().toList() else listOfNotNull(folder)
    })
    circumstances.add(providers.of(PromptBetterVersion::class) {
        parameters.launcher.set(launch)
        parameters.folder.set(layout.projectDirectory)
    })
    for (name in listOf("STUDENT_TEMPERATURE", "STUDENT_MAX_TOKENS", "SHIP_CASES")) {
        circumstances.add(providers.environmentVariable("PROMPT_BETTER_$name").orElse(""))
    }
}

tasks.register<PromptBetterRun>("promptBetterList") {
    description = "Lists the prompts with their placeholders and fields."
    arguments.set(arguments("list-prompts", "--prompts-dir" to prompts))
}

tasks.register<PromptBetterRun>("promptBetterPreviewSchema") {
    description = "Prints the JSON Schema that replies have to follow."
    arguments.set(arguments("preview-schema", "--prompts-dir" to prompts, "--prompt" to promptName))
}

val measuringTasks = mapOf(
    "Evaluate" to "Measures the prompts on their cases.",
    "Optimize" to "Searches for better prompts, and tests them on sealed cases.",
).map { (name, text) ->
    tasks.register<PromptBetterRun>("promptBetter$name") {
        description = text
        arguments.set(arguments(name.lowercase(), *measuring))
    }
}

// Only a build that asks a model reads these, since Gradle keeps what it has read.
gradle.taskGraph.whenReady {
    for (task in measuringTasks.map { it.get() }.filter { hasTask(it) }) {
        val given = endpoints.mapValues { it.value.get() }.filterValues { it.isNotEmpty() }
        task.environment.set(given)
        if (given.keys.any { it.endsWith("API_KEY") }) {
            task.notCompatibleWithConfigurationCache("A key must not be stored.")
        }
    }
}

val generateSwift = tasks.register<PromptBetterGenerate>("promptBetterGenerateSwift") {
    description = "Generates Swift, or your own template, for each prompt."
    arguments.set(swiftArguments)
    outputDir.fileProvider(swiftDir.map { File(it) })
}

val generateKotlin = tasks.register<PromptBetterGenerate>("promptBetterGenerateKotlin") {
    description = "Generates Kotlin for each prompt."
    arguments.set(kotlinArguments)
    outputDir.fileProvider(kotlinDir.zip(layout.buildDirectory) { path, build ->
        if (path.isEmpty()) build.dir("generated/promptBetter/kotlin").asFile else File(path)
    })
}

tasks.withType<PromptBetterGenerate>().configureEach {
    sources.from(promptFiles())
    mustRunAfter(measuringTasks)
}

val checkPrompts = tasks.register<PromptBetterCheck>("promptBetterCheck") {
    description = "Fails if a prompt is invalid, or committed generated code is out of date."
    validation.set(arguments("validate", "--prompts-dir" to prompts))
    for ((folder, generation) in listOf(swiftDir to swiftArguments, kotlinDir to kotlinArguments)) {
        generations.putAll(folder.zip(generation) { path, given -> mapOf(path to given) - "" })
        sources.from(folder.map { listOf(it) - "" })
    }
    sources.from(promptFiles())
    passed.set(layout.buildDirectory.file("promptBetter/checked"))
    mustRunAfter(generateSwift, generateKotlin)
}

pluginManager.withPlugin("lifecycle-base") { tasks.named("check") { dependsOn(checkPrompts) } }

// An applied script cannot see the classes of Kotlin's plugins, so it finds their parts by name.
mapOf("jvm" to "main", "android" to "main", "multiplatform" to "commonMain").forEach { (kind, name) ->
    pluginManager.withPlugin("org.jetbrains.kotlin.$kind") {
        settings.multiplatform.convention(kind == "multiplatform")
        val sourceSets = project.extensions["kotlin"].withGroovyBuilder { getProperty("sourceSets") }
        (sourceSets as NamedDomainObjectCollection<*>).named { it == name }.configureEach {
            (withGroovyBuilder { getProperty("kotlin") } as SourceDirectorySet).srcDir(generateKotlin)
        }
    }
}
