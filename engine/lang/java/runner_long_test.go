//go:build long

package java

import (
	"os"
	"path/filepath"
	"testing"

	"certus/config"
)

func TestOtherSurefires(t *testing.T) {
	for surefire, junit := range map[string]string{"2.22.2": "5.8.2", "3.6.1": "6.0.1"} {
		t.Run(surefire, mavenTrial(t, surefire, junit).runsWhatItIsAsked)
	}
}

func TestSourceThatDoesNotCompile(t *testing.T) {
	tr := mavenTrial(t, "3.5.2", "5.14.2")
	write(t, filepath.Join(tr.At.Work, feeSource), []byte("package shop;\nclass Fee { int fee = \"\"; }\n"))
	tr.want(t, config.TestsStep{Files: []string{feeTest}}, ". unloaded "+feeSource+": incompatible types: java.lang.String cannot be converted to int")
}

func TestGradle(t *testing.T) {
	// Debian's is too old.
	run(t, ".", `command -v gradle || [ -e "$HOME/conda/bin/gradle" ] || micromamba create -y -q -p "$HOME/conda" -c conda-forge --no-deps gradle`)
	t.Setenv("PATH", os.Getenv("PATH")+":"+home()+"/conda/bin")
	newTrial(t, gradle{}, tree{
		"settings.gradle":   "include 'core', 'app', 'ng'\n",
		"gradle.properties": "org.gradle.caching=true\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n",
		"build.gradle": `subprojects { apply plugin: 'java'; repositories { mavenCentral() }; test { jvmArgs '-XX:TieredStopAtLevel=1' } }
project(':core') {
    dependencies { testImplementation 'org.junit.jupiter:junit-jupiter:5.14.2'; testRuntimeOnly 'org.junit.platform:junit-platform-launcher' }
    test { useJUnitPlatform(); failFast = true; exclude '**/Slow*' }
}
project(':app') { dependencies { implementation project(':core'); testImplementation 'junit:junit:4.13.2' } }
project(':ng') { dependencies { testImplementation 'org.testng:testng:7.10.2' }; test { useTestNG() } }
task fetch { dependsOn subprojects.collect { p -> p.tasks.register('fetch') { doLast { p.configurations.testRuntimeClasspath.files; p.configurations.testCompileClasspath.files } } } }
`,
	}, "gradle-fetched", "gradle --no-daemon -q fetch").runsWhatItIsAsked(t)
}
