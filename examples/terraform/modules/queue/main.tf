# A queue that exists only in the state, so that the example needs no account.

terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}

variable "size" { type = number }
variable "zone" { type = string }

resource "random_password" "admin" {
  length  = 24
  special = false
}

resource "random_pet" "queue" {
  keepers = { zone = var.zone }
}

resource "terraform_data" "limits" {
  input = { size = var.size }
}

output "address" {
  value = "amqp://${random_pet.queue.id}.${var.zone}.example.com"
}
