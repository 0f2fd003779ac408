<datasets>
  <dataset name="clicks" frequency="${coord:hours(1)}" initial-instance="2024-01-01T00:00Z" timezone="Europe/Berlin">
    <uri-template>${nameNode}/clicks/${YEAR}${MONTH}${DAY}/${HOUR}</uri-template>
  </dataset>
  <dataset name="totals" frequency="${coord:days(1)}" initial-instance="2023-12-31T23:00Z" timezone="Europe/Berlin">
    <uri-template>${nameNode}/totals/${YEAR}${MONTH}${DAY}</uri-template>
  </dataset>
</datasets>
