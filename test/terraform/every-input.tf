# Every input, from resources of the same plan wherever that can be.

resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "this" {
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.0.0/24"
}

resource "aws_security_group" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_iam_policy" "boundary" {
  name = "boundary"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "*", Resource = "*" }]
  })
}

resource "aws_sqs_queue" "theirs" {
  name = "theirs"

  # It refers to the module, and the module to it.
  redrive_policy = jsonencode({ deadLetterTargetArn = module.poolkeeper.dead_letter_queue_arn, maxReceiveCount = 25 })

  # moto gives this back with other spaces.
  lifecycle {
    ignore_changes = [redrive_policy]
  }
}

resource "aws_sqs_queue_policy" "theirs" {
  queue_url = aws_sqs_queue.theirs.url
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sqs:SendMessage", Resource = aws_sqs_queue.theirs.arn, Principal = { Service = "events.amazonaws.com" } }]
  })
}

resource "aws_cloudwatch_event_rule" "theirs" {
  event_pattern = jsonencode({ source = ["aws.ec2", "aws.health", "aws.autoscaling"] })
}

resource "aws_cloudwatch_event_target" "theirs" {
  rule = aws_cloudwatch_event_rule.theirs.name
  arn  = aws_sqs_queue.theirs.arn
}

module "poolkeeper" {
  source = "./modules/poolkeeper"

  stage                  = "prod"
  work_queue_name        = "Their_Work"
  dead_letter_queue_name = "their-dead-letters"
  existing_queue         = { arn = aws_sqs_queue.theirs.arn }
  vpc                    = { subnet_ids = [aws_subnet.this.id], security_group_ids = [aws_security_group.this.id] }
  tags                   = { team = "platform" }
  permissions_boundary   = aws_iam_policy.boundary.arn
}

# For the evaluator.
output "inputs" {
  value = {
    stage                  = "prod"
    work_queue_name        = "Their_Work"
    dead_letter_queue_name = "their-dead-letters"
    existing_queue         = { arn = aws_sqs_queue.theirs.arn }
    vpc                    = { subnet_ids = [aws_subnet.this.id], security_group_ids = [aws_security_group.this.id] }
    tags                   = { team = "platform" }
    permissions_boundary   = aws_iam_policy.boundary.arn
  }
}
