# The environment in which Certus runs both sides of a pull request. certus init drafted
# it; edit it freely, and check it with certus lint.
version: 1

image:
  debian: trixie
  packages:
    - maven
    # From .java-version.
    - openjdk-21-jdk-headless

# For each twin.
resources:
  memory: 4GiB
  disk: 8GiB

# Runs once, with only its inputs present, and again when one of them changes.
setup:
  inputs:
    - "**/pom.xml"
    - "**/.mvn/**"
  run:
    # Tests run offline, and Maven fetches some of what they need only as it runs one. So run
    # an empty test in a copy of the project, and if a plugin stops that for want of the
    # sources, ask for the rest directly.
    - |
      copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT
      export MAVEN_OPTS="-XX:TieredStopAtLevel=1 $MAVEN_OPTS"
      find . -name pom.xml | while read -r file; do
        module=$copy/${file%/*} && mkdir -p "$module/src/main/java" "$module/src/test/java" && cp "$file" "$module"
        if [ -d "${file%/*}/.mvn" ]; then cp -R "${file%/*}/.mvn" "$module"; fi
        echo 'class Fetch {}' >"$module/src/main/java/Fetch.java"
        echo 'public class FetchTest { public void testNothing() {} }' >"$module/src/test/java/FetchTest.java"
      done
      fetch() {
        mvn -B -ntp -f "$copy"/pom.xml -Dtest=FetchTest -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore \
          -Dcheckstyle.skip -Denforcer.skip -Dfmt.skip -Dformatter.skip -Dimpsort.skip -Djacoco.skip -Dlicense.skip -Dpmd.skip -Drat.skip -Dspotbugs.skip -Dspotless.apply.skip -Dspotless.check.skip -Dspring-javaformat.skip "$@"
      }
      fetch test || {
        fetch org.apache.maven.plugins:maven-dependency-plugin:3.8.1:resolve-plugins || true
        fetch compiler:compile compiler:testCompile surefire:test
      }

# The tests that a pull request adds or edits are its claim, and the others guard it.
tests:
  - runner: maven
