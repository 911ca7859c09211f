# Fetches JaCoCo with whichever build tool is there, builds the agent, and prints its folder.
suite=$1 home=${XDG_CACHE_HOME:-$HOME/.cache}/certus/java-$2
jacoco=0.8.16
unset JAVA_TOOL_OPTIONS

with_maven() {
	cat >pom.xml <<END
<project><modelVersion>4.0.0</modelVersion><groupId>certus</groupId><artifactId>agent</artifactId><version>1</version><packaging>pom</packaging>
<build><extensions><extension><groupId>org.jacoco</groupId><artifactId>org.jacoco.core</artifactId><version>$jacoco</version></extension></extensions></build></project>
END
	(cd "$suite" 2>/dev/null; MAVEN_OPTS="-XX:TieredStopAtLevel=1 $MAVEN_OPTS" "$@" -B -q -f "$work/pom.xml" -Dmaven.repo.local="$work/fetched" validate) &&
		find fetched/org/jacoco fetched/org/ow2 -name '*.jar' -exec cp {} agent/lib \;
}

with_gradle() {
	: >settings.gradle
	cat >build.gradle <<END
repositories { mavenCentral() }
configurations { meter }
dependencies { meter 'org.jacoco:org.jacoco.core:$jacoco' }
task fetch(type: Copy) { from configurations.meter; into 'agent/lib' }
END
	"$@" --no-daemon -q -p "$work" fetch
}

fetch() {
	if command -v mvn; then with_maven mvn
	elif [ -f "$suite/gradlew" ]; then with_gradle sh "$suite/gradlew"
	elif [ -f "$suite/mvnw" ]; then with_maven sh "$suite/mvnw"
	else with_gradle gradle
	fi
}

build() {
	mkdir -p src agent/lib/meter/certus && fetch &&
		printf %s "$1" >src/Agent.java && printf %s "$2" >src/Meter.java && echo 'Premain-Class: certus.Agent' >manifest &&
		"${JAVA_HOME:+$JAVA_HOME/bin/}javac" -J-XX:TieredStopAtLevel=1 -nowarn -source 8 -target 8 -cp 'agent/lib/*' -d . src/*.java &&
		mv certus/Meter*.class agent/lib/meter/certus &&
		"${JAVA_HOME:+$JAVA_HOME/bin/}jar" cfm agent/agent.jar manifest certus &&
		{ [ -e "$home" ] || mv agent "$home"; }
}

if [ ! -f "$home/agent.jar" ]; then
	mkdir -p "${home%/*}" && work=$(mktemp -d "$home.XXXXXX") || exit
	trap 'rm -rf "$work"' EXIT
	if ! (cd "$work" && build "$3" "$4") >&2; then
		echo "Java's coverage needs a JDK, and org.jacoco:org.jacoco.core:$jacoco from Maven Central or from a mirror that the build tool is set up to use." >&2
		exit 1
	fi
fi
echo "$home"
