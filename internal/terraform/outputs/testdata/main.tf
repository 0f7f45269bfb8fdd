# terraform and tofu wrote the files beside this one from it. For encrypted.tfstate, TF_ENCRYPTION had a pbkdf2
# key provider with the passphrase "correct horse battery staple" and 200000 iterations.
resource "terraform_data" "db" { input = { host = "db.internal", port = 5432 } }

output "db" { value = terraform_data.db.output }
output "big" { value = 9007199254740993 }
output "account" { value = "012345678901" }
output "subnets" { value = tolist(["a", "b"]) }
output "text" { value = "é <a> & \"b\"\n" }
output "nothing" { value = null }
output "password" {
  value     = "hunter2"
  sensitive = true
}
