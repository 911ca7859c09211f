package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

// javaProject is one build of Maven's or Gradle's, with all its modules.
type javaProject struct {
	dir string
	// runner is config.Maven or config.Gradle.
	runner string
	// builds holds its build files.
	builds []string
	test   *ciTest
}

var (
	gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	gradleBuild = regexp.MustCompile(`\.gradle(\.kts)?$|(^|/)gradle\.properties$|\.versions\.toml$`)
	javaSource  = regexp.MustCompile(`(^|/)src/.*\.java$`)
	javaTest    = regexp.MustCompile(`(^|/)src/test/.*\.(java|kt|groovy)$`)
	// hasModules matches the build file of a project whose folders may hold further ones.
	hasModules = regexp.MustCompile(`<modules>|(?m)^\s*include`)
	android    = regexp.MustCompile(`com\.android\.`)
)

// readJavaProjects takes Maven's build of a project that has both.
func readJavaProjects(repo *Repository) (projects []*javaProject) {
	passedOver := len(repo.passedOver)
	var parents []string
	isModule := func(dir string) bool {
		return slices.ContainsFunc(parents, func(parent string) bool { return within(dir, parent) })
	}
	for _, dir := range repo.projectDirs(append([]string{"pom.xml"}, gradleFiles...)...) {
		if isModule(dir) || path.Base(dir) == "buildSrc" {
			continue
		}
		p, top := &javaProject{dir: dir, runner: config.Maven}, repo.first(dir, "pom.xml")
		p.builds = repo.under(dir, func(file string) bool { return path.Base(file) == "pom.xml" })
		if top == "" {
			p.runner, p.builds, top = config.Gradle, repo.under(dir, gradleBuild.MatchString), repo.first(dir, gradleFiles...)
		}
		if hasModules.MatchString(repo.text(top)) {
			parents = append(parents, dir)
		}
		if len(repo.under(dir, javaSource.MatchString)) > 0 && (p.runner == config.Maven || !repo.mentions(p.builds, android)) {
			projects = append(projects, p)
		}
	}
	repo.excuseParts(passedOver, isModule)
	return projects
}

var (
	skipsTests = regexp.MustCompile(`-D(skipTests|maven\.test\.skip)(=true)?( |$)|(-x|--exclude-task) test\b`)
	mavenGoal  = regexp.MustCompile(`(^|/)mvnw? (.* )?(test|package|verify|install)( |$)`)
	gradleTask = regexp.MustCompile(`(^|/)gradlew? (.*[ :])?(test|check|build)( |$)`)
	// mavenFlag and gradleFlag match the flags that decide which tests there are, and how Spring starts them.
	mavenFlag  = regexp.MustCompile(`^(?:(-P|--activate-profiles)|-P.+|-D(?:spring\..+|groups|excludedGroups))$`)
	gradleFlag = regexp.MustCompile(`^(?:(-P)|-P.+|-Dspring\..+)$`)
)

func (p *javaProject) isTest(c pipeline.Command) bool {
	line := strings.Join(c.Words, " ")
	return !skipsTests.MatchString(line) && (p.runner == config.Maven && mavenGoal.MatchString(line) || p.runner == config.Gradle && gradleTask.MatchString(line))
}

func (d *draft) addJava() {
	if len(d.javas) == 0 {
		return
	}
	for _, p := range d.javas {
		p.test = d.findTest(p.dir, nil, p.isTest, "make test")
	}
	d.memory, d.disk = "4GiB", cmp.Or(d.disk, "8GiB")
	d.addJDK()
	for _, p := range d.javas {
		add := d.addMaven
		if p.runner == config.Gradle {
			add = d.addGradle
		}
		run := add(p)
		if run == "mvn test" || run == "gradle test" {
			run = ""
		}
		if len(d.repo.under(p.dir, javaTest.MatchString)) > 0 {
			d.addSuite(config.Suite{Runner: p.runner, Dir: p.dir, Run: run}, p.test)
		}
		if d.repo.mentions(p.builds, testcontainers) {
			d.note("A twin has no Docker, so tests that start containers with Testcontainers give no answer. Point them at a datastore.")
		}
	}
}

var testcontainers = regexp.MustCompile(`org\.testcontainers`)

// hasWrapper reports whether the project pins its build tool.
func (d *draft) hasWrapper(p *javaProject) bool {
	script, settings := "mvnw", ".mvn/wrapper/maven-wrapper.properties"
	if p.runner == config.Gradle {
		script, settings = "gradlew", "gradle/wrapper/gradle-wrapper.jar"
	}
	return d.repo.has(path.Join(p.dir, script)) && d.repo.has(path.Join(p.dir, settings))
}

// addMaven adds the project's setup, and returns the command that tests it.
func (d *draft) addMaven(p *javaProject) string {
	tool := []string{"mvn"}
	if d.hasWrapper(p) && !d.choices.imageRuntimes {
		tool = []string{"sh", "./mvnw"}
		d.input(path.Join(p.dir, "mvnw"))
		d.install("curl", "unzip")
	}
	d.inputs = appendNew(d.inputs, "**/pom.xml", "**/.mvn/**")
	flags := keepFlags(p.test.args(p.dir), mavenFlag)
	d.setup = append(d.setup, command{
		fmt.Sprintf(fetchWithMaven, inDir(p.dir, "fetch() {"), words(slices.Concat(tool, flags)), shell.Word(path.Join(p.dir, "pom.xml")), strings.Join(config.MavenWithoutChecks, " ")),
		"Tests run offline, and Maven fetches some of what they need only as it runs one. So run an empty test in a copy of the project, " +
			"and if a plugin stops that for want of the sources, ask for the rest directly.",
	})
	if d.choices.mavenInTwins {
		run := words(slices.Concat(tool, flags, []string{"-B", "-ntp", "test-compile"}, config.MavenWithoutChecks))
		d.addBuild(inDir(p.dir, run+" || true"), "Some plugins say what they need only when they have the sources, and tests run offline.")
	}
	return words(slices.Concat(tool, []string{"test"}, flags))
}

// fetchWithMaven works whether or not the sources are there, and leaves them alone.
const fetchWithMaven = `copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 $MAVEN_OPTS"
find . -name pom.xml | while read -r file; do
  module=$copy/${file%%/*} && mkdir -p "$module/src/main/java" "$module/src/test/java" && cp "$file" "$module"
  if [ -d "${file%%/*}/.mvn" ]; then cp -R "${file%%/*}/.mvn" "$module"; fi
  echo 'class Fetch {}' >"$module/src/main/java/Fetch.java"
  echo 'public class FetchTest { public void testNothing() {} }' >"$module/src/test/java/FetchTest.java"
done
%s
  %s -B -ntp -f "$copy"/%s -Dtest=FetchTest -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore \
    %s "$@"
}
fetch test || {
  fetch org.apache.maven.plugins:maven-dependency-plugin:3.8.1:resolve-plugins || true
  fetch compiler:compile compiler:testCompile surefire:test
}`

// addGradle is addMaven for Gradle.
func (d *draft) addGradle(p *javaProject) string {
	tool := []string{"gradle"}
	if d.hasWrapper(p) {
		tool = []string{"sh", "./gradlew"}
		d.input(path.Join(p.dir, "gradlew"))
	} else if !strings.HasPrefix(d.oci, "gradle:") {
		d.note("%s has no Gradle wrapper, and Debian's Gradle is too old for most builds. Run gradle wrapper, commit its files and draft again.", p.builds[0])
	}
	d.inputs = appendNew(d.inputs, "**/*.{gradle,gradle.kts,lockfile}", "**/gradle.properties", "**/{buildSrc,build-logic}/**", path.Join(globLiteral(p.dir), "gradle/**"))
	flags := keepFlags(p.test.args(p.dir), gradleFlag)
	d.setup = append(d.setup, command{fmt.Sprintf(fetchWithGradle, inDir(p.dir, words(slices.Concat(tool, flags)))), "Tests run offline, so fetch all that each module may need."})
	return words(slices.Concat(tool, []string{"test"}, flags))
}

const fetchWithGradle = `script=$(mktemp -d)/fetch.gradle
echo 'allprojects { p -> p.tasks.register("certusFetch") { doLast {
  p.configurations.findAll { it.canBeResolved }.each { c ->
    def needed = c.name ==~ /(?i)(test)?((compile|runtime)Classpath|annotationProcessor)/
    c.incoming.artifactView { lenient = !needed; componentFilter { !(it instanceof ProjectComponentIdentifier) } }.files.files
  }
} } }' >"$script"
%s --no-daemon -Dorg.gradle.configuration-cache=false --init-script "$script" certusFetch`

var (
	javaToolchain = regexp.MustCompile(`(?:JavaLanguageVersion\.of|jvmToolchain)\(\s*["']?(\d+)`)
	javaLevel     = regexp.MustCompile(`<(?:java\.version|maven\.compiler\.(?:release|source|target)|release|source)>\s*(?:1\.)?(\d+)\s*<|` +
		`(?:sourceCompatibility|options\.release)[ =.(a-z]*(?:JavaVersion\.VERSION_|["'])?(?:1[._])?(\d+)`)
	sdkmanJava = regexp.MustCompile(`(?m)^java=(\d+)`)
)

// javaNumber reads 1.8.0 as 8 and 21.0.2 as 21. It is 0 for what is no version of Java's.
func javaNumber(version string) int {
	if n, _ := strconv.Atoi(leading(strings.TrimPrefix(version, "1."), 1)); n >= 5 && n < 60 {
		return n
	}
	return 0
}

// highestIn returns the highest version of Java that a pattern finds in some files.
func (r *Repository) highestIn(files []string, pattern *regexp.Regexp) (highest pipeline.Value) {
	for _, file := range files {
		for _, match := range pattern.FindAllStringSubmatch(r.text(file), -1) {
			if version := strings.Join(match[1:], ""); javaNumber(version) > javaNumber(highest.Text) {
				highest = pipeline.Value{Text: version, At: pipeline.Place{File: file}}
			}
		}
	}
	return highest
}

// javaOf returns the version that a project pins, or else the oldest of CI's that can compile it, or else the one that it is compiled for.
func (d *draft) javaOf(p *javaProject) pipeline.Value {
	level := d.repo.highestIn(p.builds, javaLevel)
	tested := slices.SortedStableFunc(slices.Values(d.versions(p.test, pipeline.Java)), func(a, b pipeline.Value) int { return javaNumber(a.Text) - javaNumber(b.Text) })
	pins := []pipeline.Value{
		d.repo.highestIn(p.builds, javaToolchain), d.repo.pinned(p.dir, "java", ".java-version"),
		d.repo.highestIn([]string{path.Join(p.dir, ".sdkmanrc"), ".sdkmanrc"}, sdkmanJava),
	}
	for _, v := range slices.Concat(pins, tested) {
		if javaNumber(v.Text) >= max(javaNumber(level.Text), 1) {
			return v
		}
	}
	return level
}

// supportedJavas are the versions with long-term support, which have images.
var supportedJavas = []int{8, 11, 17, 21, 25}

func (d *draft) addJDK() {
	var wanted pipeline.Value
	for _, p := range d.javas {
		if v := d.javaOf(p); javaNumber(v.Text) > javaNumber(wanted.Text) {
			wanted = v
		}
	}
	number, has := cmp.Or(javaNumber(wanted.Text), 21), 0
	usesMaven := slices.ContainsFunc(d.javas, func(p *javaProject) bool { return p.runner == config.Maven })
	switch {
	case !d.Debian && d.oci == "":
		has = number
		if i := slices.IndexFunc(supportedJavas, func(n int) bool { return n >= number }); i >= 0 {
			has = supportedJavas[i]
		}
		name, tag := "eclipse-temurin", strconv.Itoa(has)
		if usesMaven {
			name, tag = "maven", "3-eclipse-temurin-"+tag
			d.env["MAVEN_CONFIG"], d.comments[line{"env", "MAVEN_CONFIG"}] = "", "The image sets this to a folder, which older wrappers take for an argument."
		} else if !d.hasWrapper(d.javas[0]) {
			name, tag = "gradle", "jdk"+tag
		}
		d.useImage(name, pipeline.Value{Text: tag, At: wanted.At})
	case !d.Debian:
		if d.install("default-jdk-headless"); usesMaven {
			d.install("maven")
		}
		d.note("The project uses Java %d, and gets the default JDK of %s.", number, d.oci)
		return
	default:
		if !d.releaseChosen && number <= 17 {
			d.release = bookworm
		}
		d.releaseChosen, has = true, map[string]int{bookworm: 17, trixie: 21}[d.release]
		if number > 21 && d.release == trixie {
			has, d.env["JAVA_HOME"] = 25, "/usr/lib/jvm/java-25-openjdk-amd64"
		}
		jdk := fmt.Sprintf("openjdk-%d-jdk-headless", has)
		if d.install(jdk); usesMaven {
			d.install("maven")
		}
		d.comments[line{"packages", jdk}] = from(wanted.At)
	}
	if has != number {
		d.note("The project uses Java %d, and the image has %d.", number, has)
	}
}
