# shellcheck shell=bash disable=SC2154
# The packages that Debian's own tools build: the .deb, and the Java, npm and Go clients.

make_deb() {
  need_packages "${build_packages[@]}" ccache dpkg-dev file
  step pack_deb
}

pack_deb() {
  build release
  enter_empty "$work/deb"
  cpack --config "$root/build/release/CPackConfig.cmake"
  mv ./*.deb "$dist"
}

make_clients() {
  need_packages openjdk-17-jdk-headless maven junit4 libsurefire-java \
    libmaven-{compiler,resources,jar}-plugin-java
  command -v npm >/dev/null || need_packages nodejs npm
  step pack_jar
  step pack_npm
  step pack_go
}

pack_jar() {
  enter_empty "$work/java"
  cp -r "$root"/clients/java/{pom.xml,src} .
  # Maven writes to its repository, so it gets links to Debian's files in folders of its own.
  cp -rs /usr/share/maven-repo repository
  mvn --offline --batch-mode -Dmaven.repo.local="$PWD/repository" -Dmaven.test.skip=true \
    -Dproject.build.outputTimestamp="$SOURCE_DATE_EPOCH" package
  mv "target/oncely-$version.jar" "$dist"
}

pack_npm() {
  "$root/clients/typescript/install-tools"
  enter_empty "$work/npm"
  npm pack --ignore-scripts=false "$root/clients/typescript"
  mv "oncely-$version.tgz" "$dist"
}

pack_go() { "$root/clients/go/pack" "$dist/oncely-$version-go.tar.gz"; }
