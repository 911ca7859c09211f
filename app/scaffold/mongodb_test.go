package scaffold

import (
	"testing"

	"certus/config"
)

func TestMongoDBIsDraftedWithItsImage(t *testing.T) {
	for image, want := range map[string]string{
		"mongo:7.0.14-jammy": "mongo:7.0", "mongo:6": "mongo:6", "bitnami/mongodb:4.4": "mongo:4.4", "mongo": "mongo:8.0", "mongo:3.4": "mongo:8.0",
	} {
		d := draftOf(t, false, files{"compose.yaml": "services: {store: {image: '" + image + "'}}"})
		equal(t, d.Datastores["store"].Kind, config.MongoDB)
		equal(t, d.Datastores["store"].Image, want)
		if image == "mongo:3.4" {
			contains(t, d.notes, "may run another version")
		} else {
			lacks(t, d.notes, "may run another version")
		}
	}
	d := draftOf(t, true, files{"compose.yaml": "services: {db: {image: mongo, volumes: ['./init.js:/docker-entrypoint-initdb.d/init.js']}}", "init.js": ""})
	contains(t, d.notes, "does not run init.js", "Debian has no MongoDB")
	claim, _ := Claim(d.Env, "claim.json")
	contains(t, string(claim), `query: '{"find": "TODO"}'`)
}

func TestMongoDBsVariablesLeadToIt(t *testing.T) {
	const url = "${datastores.mongo.url}"
	for _, c := range []struct{ dotenv, source, name, want string }{
		{"MONGODB_URI=mongodb://root:secret@db:27017/shop?authSource=admin", "", "MONGODB_URI", url},
		{"ATLAS=mongodb+srv://cluster.example.org/shop", "", "ATLAS", url},
		{"SERVER=mongodb://localhost:27017/", "", "SERVER", "mongodb://${datastores.mongo.host}:${datastores.mongo.port}/"},
		{"MONGO_HOST=db\nMONGO_DB=shop", "", "MONGO_DB", "${datastores.mongo.database}"},
		{"", "connect(process.env.MONGO_URL)", "MONGO_URL", url},
		{"", "connect(process.env.DATABASE_URL)", "DATABASE_URL", url},
		{"MONGO_URL=\nDATABASE_URL=sqlite:///app.db", "", "DATABASE_URL", "sqlite:///app.db"},
	} {
		d := draftOf(t, false, files{
			"package.json": `{"scripts": {"start": "node app.js"}, "dependencies": {"express": "5", "mongoose": "8"}}`, ".env.example": c.dotenv, "app.js": c.source,
		})
		equal(t, d.Env.Env[c.name].Value, c.want)
	}
}
