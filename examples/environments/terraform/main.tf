# One module for every environment, with a workspace for each.

variable "db_generation" {
  description = "Raise it to replace the database."
  default     = 1
}

# This stands in for a cloud provider's database, so that the example applies anywhere.
resource "terraform_data" "db" {
  input = "db-${var.db_generation}.${terraform.workspace}.internal"
}

output "db_host" {
  value = terraform_data.db.output
}

# The name of the password in the secret manager. The password itself never passes through Bowline.
output "db_secret_name" {
  value = "shop/${terraform.workspace}/db-${var.db_generation}"
}

output "queues" {
  value = { for name in ["mail", "orders"] : name => "https://queues.example.com/${terraform.workspace}-${name}" }
}
