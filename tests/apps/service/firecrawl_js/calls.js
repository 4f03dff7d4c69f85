// Makes each kind of call with Firecrawl's JavaScript client, and prints what came back.
import Firecrawl from "@mendable/firecrawl-js";

const [apiUrl, apiKey, site] = process.argv.slice(2);
const client = new Firecrawl({ apiUrl, apiKey });
const quickly = { pollInterval: 1 };

const crawl = await client.crawl(site, { ...quickly, scrapeOptions: { formats: ["markdown"] } });
const held = await client.startCrawl(`${site}late`);
console.log(
  JSON.stringify({
    scrape: await client.scrape(`${site}docs/tea`, { formats: ["markdown", "links"] }),
    map: await client.map(site),
    crawl,
    errors: await client.getCrawlErrors(crawl.id),
    batch: await client.batchScrape([site, `${site}blog/one`], quickly),
    cancelled: await client.cancelCrawl(held.id),
    refusal: await client.scrape(site, { mobile: true }).catch((error) => [error.status, error.message]),
  }),
);
