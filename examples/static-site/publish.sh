# Usage: publish.sh TITLE REPLICAS
set -eu
cd "${SITE_DIR:?}"
rm -f replica-*.html
echo "<h1>$1</h1>" > index.html
for n in $(seq "$2"); do
  echo "<p>This is replica $n.</p>" > "replica-$n.html"
  echo "<li><a href=\"replica-$n.html\">Replica $n</a>" >> index.html
done
