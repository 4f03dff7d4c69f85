// spider-rs: status and links of each page. The argument is a job file (see crawlers.py).
const fs = require('node:fs')
const { setTimeout } = require('node:timers/promises')
const { Website } = require('@spider-rs/spider-rs')

const job = JSON.parse(fs.readFileSync(process.argv[2]))
const output = fs.createWriteStream(job.output)
const reported = new Set()
const visited = []

function write(record) {
  output.write(JSON.stringify(record) + '\n')
}

function onPage(_error, page) {
  const content_type = page.headers?.['content-type']?.split(';')[0]
  write({ url: page.url, status: page.statusCode, content_type, links: page.links })
  reported.add(page.url)
}

// A Website is one host, so a broad crawl is a pool of them that share the seeds.
async function work(seeds) {
  for (const seed of seeds) {
    // true hands pages over as bytes, which saves it guessing their encoding a second time.
    const site = new Website(seed, true)
      .withRespectRobotsTxt(true)
      // Left to itself, it follows redirects to any host and links to any port.
      .withRedirectLimit(0)
      .withWhitelistUrl([`${new URL(seed).origin}/`])
      .withDelay(job.rate ? Math.round(1000 / job.rate) : 0)
      .withRequestTimeout(job.timeout * 1000)
      .withReturnPageLinks(true)
      .build()
    await site.crawl(onPage)
    visited.push(site.getLinks())
  }
}

async function main() {
  const seeds = job.seeds.values()
  await Promise.all(Array.from({ length: job.workers }, () => work(seeds)))
  // The last pages arrive just after the crawl ends.
  for (let before = -1; before < reported.size; await setTimeout(10)) before = reported.size
  // Under load it stops calling back, though it crawls on.
  for (const url of visited.flat()) if (!reported.has(url)) write({ url, lost: true })
  // The callback would keep Node alive for ever.
  output.end(() => process.exit())
}

main()
