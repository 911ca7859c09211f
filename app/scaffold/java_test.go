package scaffold

import (
	"maps"
	"os"
	"testing"

	"certus/config"
)

func javaTree(more files) files {
	tree := files{"src/main/java/com/example/demo/App.java": "", "src/test/java/com/example/demo/AppTest.java": ""}
	maps.Copy(tree, more)
	return tree
}

func TestTheJavaAskedForChoosesTheImage(t *testing.T) {
	ci := "on: push\njobs: {a: {strategy: {matrix: {v: [25, 11, 21]}}, steps: [{uses: actions/setup-java@v4, with: {java-version: '${{ matrix.v }}'}}, {run: mvn -B verify}]}}"
	for _, c := range []struct {
		tree              files
		release, jdk, oci string
	}{
		{files{"pom.xml": ""}, trixie, "21", "maven:3-eclipse-temurin-21"},
		{files{"pom.xml": "<source>1.8</source>"}, bookworm, "17", "maven:3-eclipse-temurin-8"},
		{files{"pom.xml": "<java.version>17</java.version>", workflow: ci}, trixie, "21", "maven:3-eclipse-temurin-21"},
		{files{"pom.xml": "<java.version>11</java.version>", ".sdkmanrc": "java=17.0.2-tem"}, bookworm, "17", "maven:3-eclipse-temurin-17"},
		{files{"pom.xml": "", ".java-version": "1.8"}, bookworm, "17", "maven:3-eclipse-temurin-8"},
		{files{"build.gradle": "sourceCompatibility = JavaVersion.VERSION_17"}, bookworm, "17", "gradle:jdk17"},
		{files{"build.gradle.kts": "languageVersion = JavaLanguageVersion.of(24)", "gradlew": "", "gradle/wrapper/gradle-wrapper.jar": ""}, trixie, "25", "eclipse-temurin:25"},
	} {
		d := draftOf(t, true, javaTree(c.tree))
		equal(t, d.Image.Debian, c.release)
		contains(t, string(d.Text), "openjdk-"+c.jdk+"-jdk-headless")
		equal(t, draftOf(t, false, javaTree(c.tree)).Image.OCI, c.oci)
	}
}

func TestAJavaBuildIsOneSuiteRunAsCIDoes(t *testing.T) {
	d := draftOf(t, true, files{
		"api/pom.xml": "<modules>", "api/mvnw": "", "api/.mvn/wrapper/maven-wrapper.properties": "",
		"api/a/b/c/pom.xml": "org.testcontainers", "api/a/b/c/src/test/java/ATest.java": "",
		"phone/build.gradle": "com.android.application", "phone/src/test/java/BTest.java": "",
		workflow: "on: push\njobs: {a: {defaults: {run: {working-directory: api}}, steps: [{run: ./mvnw install -DskipTests -Pfast}, {run: ./mvnw -B verify -P ci -Dsonar.x=1 -DexcludedGroups=e2e}]}}",
	})
	equal(t, len(d.Tests), 1)
	equal(t, []string{d.Tests[0].Runner, d.Tests[0].Dir, d.Tests[0].Run}, []string{config.Maven, "api", "sh ./mvnw test -P ci -DexcludedGroups=e2e"})
	contains(t, d.notes, "no Docker")
	lacks(t, d.notes, "leaves out")
}

func TestSpringBootGetsTheDatabaseThatItsTestsExpect(t *testing.T) {
	const (
		pom, main, test = "spring-boot-starter-data-jpa ", "src/main/resources/application.yml", "src/test/resources/application.properties"
		server          = "://${datastores.db.host}:${datastores.db.port}/${datastores.db.database}"
		compose         = "services: {db: {image: postgres}, app: {build: ., environment: {SPRING_DATASOURCE_URL: 'jdbc:postgresql://db/shop', SPRING_PROFILES_ACTIVE: prod}}}"
		ci              = "on: push\njobs: {a: {services: {db: {image: mysql}}, steps: [{run: mvn test, env: {SPRING_DATASOURCE_URL: 'jdbc:mysql://localhost/x?a=b', SPRING_DATASOURCE_USERNAME: root}}]}}"
	)
	for _, c := range []struct {
		tree files
		url  string
	}{
		{files{"pom.xml": pom, main: "# url: jdbc:h2:mem:x\nurl: ${URL:jdbc:postgresql://localhost/shop}"}, "jdbc:postgresql" + server},
		{files{"pom.xml": pom, test: "spring.datasource.url=jdbc:tc:mariadb:11:///x"}, "jdbc:mariadb" + server},
		{files{"pom.xml": pom + "mysql-connector-j", main: "url: ${URL}"}, "jdbc:mysql" + server},
		{files{"pom.xml": pom + "com.h2database", workflow: ci}, "jdbc:mysql" + server + "?a=b"},
		{files{"pom.xml": pom + "com.h2database org.postgresql"}, ""},
		{files{"pom.xml": pom, main: "url: jdbc:postgresql://db/shop", test: "spring.datasource.url=jdbc:h2:mem:x", "compose.yaml": compose}, ""},
	} {
		d := draftOf(t, true, javaTree(c.tree))
		equal(t, d.Env.Env["SPRING_DATASOURCE_URL"].Value, c.url)
		equal(t, d.Env.Env["SPRING_DATASOURCE_USERNAME"].Value == "${datastores.db.user}", c.url != "")
		equal(t, len(d.Tests[0].Env), 0)
		lacks(t, string(d.Text), "SPRING_PROFILES_ACTIVE")
	}
}

// The example is proved in guests, and so then is the draft.
func TestTheJavaExampleHasTheDraft(t *testing.T) {
	tree := os.DirFS("../../examples/parking/main")
	repo, err := walk(tree)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Draft(t.Context(), repo, Options{Debian: true})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, repo.text(config.EnvPath), string(result.Text))
}
