program: mvn
files: ["*.java", "*.kt"]
install: apt-get install -y maven
test:
  command: mvn
  aliases: [mvnw]
  launchers: [mvnw, gradle, gradlew]
  language: Java
  test_files: ["**/src/test"]
  manifests: [pom.xml]
  download: mvn dependency:go-offline
  download_error: '^\[ERROR\] .*Could not transfer artifact'
  detect:
    manifests: [pom.xml]
    workspace: true
    required_files: ["*Test.java", "*Tests.java", "Test*.java", "*Test.kt"]
    arguments: test
    # The failures are read from Surefire's JUnit files, so that every module runs.
    reporter_arguments: --batch-mode -Dmaven.test.failure.ignore=true
    coverage:
      - probe: grep -q jacoco-maven-plugin pom.xml
        report: jacoco.xml
        source_directories: [src/main/java, src/main/kotlin]
        run: |
          {command} || exit
          find . -path '*/target/site/jacoco/jacoco.xml' | grep -q . || mvn --batch-mode jacoco:report >/dev/null
          find . -path '*/target/site/jacoco/jacoco.xml' | while IFS= read -r report; do
            directory=$SENTINEL_REPORTS/${report%/target/site/*}
            mkdir -p "$directory" && cp "$report" "$directory"
          done
    coverage_hint: add jacoco-maven-plugin to pom.xml
